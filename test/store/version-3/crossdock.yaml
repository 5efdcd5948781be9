# store.db.gz is what this project left, with format version 3, while its service was down and LEAST was 1.
retention: 36500d
objects:
  Order:
    key: id
    fields: { id: string, qty: { type: integer, min: "${LEAST}" } }
flows:
  orders:
    from: { file: in/*.ndjson, object: Order }
    steps: [{ dedupe: { by: body.id + body.qty, within: 36500d } }]
    to:
      - { name: crm, http: "POST ${URL}" }
      - { name: copy, file: out.ndjson }
