objects:
  Order:
    key: id
    fields: { id: string, sku: string, qty: integer, cents: integer }
  Payment:
    key: order
    fields: { order: string, cents: integer }

processes:
  fulfil: process.ts

flows:
  orders: { from: { file: in/orders*.csv, object: Order }, to: { process: fulfil } }
  payments: { from: { file: in/payments*.csv, object: Payment }, to: { topic: payments } }
  reserve:
    steps: [map: { fields: { reservation: '"R-" + body.id', due: body.qty * body.cents } }]
  invoice:
    steps: [map: { fields: { invoice: '"I-" + body.reservation', open: body.due - body.paid } }]
  ship:
    steps: [map: { fields: { id: body.id, parcel: 'body.sku + "/" + body.invoice', open: body.open } }]
  shipped: { from: { topic: shipped }, to: DESTINATION }
