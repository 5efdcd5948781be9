# yaml-language-server: $schema=crossdock.schema.json

# What the data must look like. A record that breaks a rule is suspended alone, and the rest go on.
objects:
  Order:
    key: id # messages with one key stay in order, and can be found by it
    fields:
      id: string # text, so 00417 keeps its zeros
      customer: string
      country: { type: string, in: [DE, FR, US] }
      qty: { type: integer, min: 1 }
      price: decimal # exact: never rounded as a float is
      ordered: date
      note: string? # may be empty
  Invoice:
    key: number
    fields: { number: string, buyer: string, date: date, total: decimal, status: string }

# How one object becomes another. Each field is a TypeScript expression, which `crossdock check` type-checks.
maps:
  toInvoice:
    from: Order
    to: Invoice
    fields:
      number: body.id
      buyer: body.customer + " (" + body.country + ")"
      date: body.ordered
      total: body.price.times(body.qty)
      status: { value: open } # a constant

# Where messages come from, what is done to each, and where they go.
flows:
  orders:
    from: { file: in/*.csv, object: Order } # a file moves to in/done/ once it is safely stored
    steps:
      - filter: body.note !== "test"
      - map: toInvoice
    to:
      - { name: invoices, file: out/invoices.ndjson }
      # Each destination goes at its own pace. While this one was down, its messages would wait:
      # - { name: billing, http: "POST https://billing.example.com/invoices", where: body.total.gt(100) }
