# store.db.gz is what this project left, with format version 1, while its service was down and LEAST was 1.
retention: 36500d
objects:
  Order:
    key: id
    fields: { id: string, qty: { type: integer, min: "${LEAST}" }, price: decimal }
flows:
  orders:
    from: { file: in/*, object: Order }
    to: [{ file: out.ndjson }, { name: service, http: "POST ${URL}" }]
