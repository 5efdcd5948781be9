objects:
  Order:
    fields:
      customer: string
      email: string
      country: string
      date: date
      sku: string
      qty: integer
      unit_price: decimal
      currency: string
      note: string?

syncs:
  orders:
    object: Order
    members:
      source: { system: source, table: ours, id: order_id, changes: log }
      target: { system: target, table: ours, id: order_id, changes: log }
