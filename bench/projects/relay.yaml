objects:
  Order:
    key: order_id
    fields:
      order_id: integer
      customer: string
      email: string
      country: string
      date: date
      currency: string
      note: string?
      address: Address
      lines: "Line[]"
  Address:
    fields: { street: string, city: string, postcode: string, building: string? }
  Line:
    fields: { sku: string, description: string, qty: { type: integer, min: 1 }, unit_price: decimal }

flows:
  orders:
    from: { http: POST /orders, object: Order }
    steps:
      - map:
          fields:
            id: body.order_id
            name: body.customer
            mail: body.email
            country: body.country.toUpperCase()
            city: body.address.city
            ccy: body.currency
            items: { each: body.lines, fields: { item: body.sku, quantity: body.qty } }
            total: body.lines.reduce((sum, line) => sum.plus(line.unit_price.times(line.qty)), dec(0))
    to: DESTINATION
