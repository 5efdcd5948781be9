processes:
  long: history.ts

flows:
  orders: { from: { file: in/orders*.csv, key: body.id }, to: { process: long } }
  payments: { from: { file: in/payments*.csv, key: body.order }, to: { topic: payments } }
  add:
    steps: [map: { fields: { sum: body.sum + body.step } }]
  shipped: { from: { topic: shipped }, to: DESTINATION }
