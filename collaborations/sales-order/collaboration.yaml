description: Takes a sales order through credit check, reservation, payment and shipment, and undoes them if one fails.

roles:
  orders: { kind: source, description: Where orders come from. }
  prepare: { kind: steps, optional: true, description: Makes a SalesOrder of what that source gives. }
  checkCredit:
    kind: steps
    optional: true
    description: "Holds the total against the customer's credit, and answers with approved: true or false."
  releaseCredit: { kind: steps, optional: true, description: Undoes checkCredit. }
  reserve: { kind: steps, description: "Reserves all of the order's lines, or refuses." }
  release: { kind: steps, description: Undoes reserve. }
  charge: { kind: steps, description: "Takes the payment, or asks for it if there are payments." }
  refund: { kind: steps, description: Undoes charge. }
  payments: { kind: source, optional: true, description: Where each SalesPayment comes from. The order waits for them. }
  receive: { kind: steps, optional: true, description: Records one of those payments. }
  repay: { kind: steps, optional: true, description: Gives one of those payments back. }
  cancellations: { kind: source, optional: true, description: Where each SalesCancellation comes from. }
  ship: { kind: steps, description: Orders the shipment. }
  cancelShipment: { kind: steps, description: Undoes ship. }
  book: { kind: steps, optional: true, description: "The last step, such as the invoice." }
  outcomes: { kind: destination, optional: true, description: Gets one SalesOutcome for each order. }

options:
  customers: { optional: true, description: "The sync, from and to of an xref for the order's customer." }
  items: { optional: true, description: The same for each line's item. }
  paymentTimeout: { type: duration, default: 3d, description: How long an order waits for its whole total. }
  remember: { type: duration, default: 90d, description: How long a repeated order or payment is filtered. }

objects:
  SalesOrder:
    key: number
    fields:
      number: { type: string, minLength: 1 }
      customer: { type: string, minLength: 1 }
      currency: string?
      lines: { type: "SalesOrderLine[]", minLength: 1 }
  SalesOrderLine:
    fields:
      item: { type: string, minLength: 1 }
      qty: { type: integer, min: 1 }
      price: { type: decimal, min: 0 }
  SalesPayment:
    key: order
    fields: { id: string, order: string, amount: { type: decimal, min: 0 }, currency: string? }
  SalesCancellation:
    key: order
    fields: { order: string, reason: string? }
  SalesOutcome:
    key: order
    fields:
      order: string
      status: { type: string, in: [shipped, rejected] }
      total: decimal
      paid: decimal
      shipment: any?
      step: string?
      code: string?

processes:
  $(name):
    code: fulfil.ts
    key: body.number
    settings:
      paymentTimeout: $(paymentTimeout)
      reserve: $(name)/reserve
      release: $(name)/release
      charge: $(name)/charge
      refund: $(name)/refund
      ship: $(name)/ship
      cancelShipment: $(name)/cancelShipment
      outcomes: $(name)/outcomes
      $if(checkCredit): { checkCredit: $(name)/checkCredit }
      $if(releaseCredit): { releaseCredit: $(name)/releaseCredit }
      $if(payments): { payments: $(name)/payments, receive: $(name)/receive }
      $if(repay): { repay: $(name)/repay }
      $if(cancellations): { cancellations: $(name)/cancellations }
      $if(book): { book: $(name)/book }

flows:
  $(name)/orders:
    from:
      $merge: $(orders)
      $unless(prepare): { object: SalesOrder }
    steps:
      - $(prepare)
      - validate: SalesOrder
      - $if(customers): [{ xref: { $merge: $(customers), field: customer } }]
      - $if(items): [{ xref: { $merge: $(items), field: lines.item } }]
      # Last, so that an order which was stopped before may be sent again.
      - dedupe: { by: body.number, within: $(remember) }
    to: { process: $(name) }

  $(name)/reserve: { steps: $(reserve) }
  $(name)/release: { steps: $(release) }
  $(name)/charge: { steps: $(charge) }
  $(name)/refund: { steps: $(refund) }
  $(name)/ship: { steps: $(ship) }
  $(name)/cancelShipment: { steps: $(cancelShipment) }
  $if(checkCredit):
    $(name)/checkCredit: { steps: $(checkCredit) }
  $if(releaseCredit):
    $(name)/releaseCredit:
      steps:
        - filter: body.credit?.approved !== false # then nothing is held
        - $(releaseCredit)
  $if(book):
    $(name)/book: { steps: $(book) }

  $if(payments):
    $(name)/payments:
      from: { $merge: $(payments), object: SalesPayment }
      steps:
        - dedupe: { by: "[body.order, body.id]", within: $(remember) }
      to: { topic: $(name)/payments }
    $(name)/receive: { steps: [$(receive)] }
  $if(repay):
    $(name)/repay: { steps: $(repay) }
  $if(cancellations):
    $(name)/cancellations:
      from: { $merge: $(cancellations), object: SalesCancellation }
      to: { topic: $(name)/cancellations }
  $if(outcomes):
    $(name)/outcomes:
      from: { topic: $(name)/outcomes, object: SalesOutcome }
      to: $(outcomes)
