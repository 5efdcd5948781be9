objects:
  Order:
    key: order_id
    fields:
      order_id: integer
      customer: string
      email: string
      country: string
      date: date
      sku: string
      qty: { type: integer, min: "${LEAST:-1}" }
      unit_price: decimal
      currency: string
      note: string?

maps:
  toSale:
    from: Order
    fields:
      id: body.order_id
      name: body.customer
      mail: body.email
      country: body.country.toUpperCase()
      day: body.date
      item: body.sku
      quantity: body.qty
      price: body.unit_price
      ccy: body.currency
      comment: body.note
      total: body.unit_price.times(body.qty)

flows:
  orders:
    from: { file: in/orders-*.csv, object: Order }
    steps:
      - map: toSale
    to: DESTINATION
  returns:
    from: { file: in/returns.csv, object: Order }
    to: { file: returns.ndjson }
