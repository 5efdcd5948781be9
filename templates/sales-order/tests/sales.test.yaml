tests:
  - name: an order gets the ERP's ids, and is shipped once it is paid in full
    flow: sales/orders
    xrefs:
      customers: { shop: 1, erp: 7002 }
      items: { shop: 2, erp: 419 }
    given:
      - body: { number: SO-1, customer: 1, lines: [{ item: 2, qty: 3, price: 19.99 }] }
      - { flow: sales/payments, body: { id: P-1, order: SO-1, amount: 50 } }
      - wait: 2d
      - { flow: sales/payments, body: { id: P-2, order: SO-1, amount: 9.97 } }
    answers: &fine
      sales/checkCredit: { body: { approved: true } }
      sales/releaseCredit: {}
      sales/reserve: {}
      sales/release: {}
      sales/charge: { body: { request: C-1 } }
      sales/refund: {}
      sales/repay: {}
      sales/ship: { body: { tracking: T-1 } }
      sales/cancelShipment: {}
      sales/book: {}
    expect:
      instances:
        calls:
          - { flow: sales/checkCredit, includes: { customer: "7002", total: 59.97 } }
          - { flow: sales/reserve, includes: { lines: [{ item: "419", qty: 3 }] } }
          - sales/charge
          - sales/receive
          - sales/receive
          - sales/ship
          - { flow: sales/book, includes: { shipment: { tracking: T-1 } } }
      delivered:
        sales/outcomes/file: [{ order: SO-1, status: shipped, total: 59.97, paid: 59.97, shipment: { tracking: T-1 } }]

  - name: an order or a payment that comes twice counts once
    flow: sales/orders
    xrefs:
      customers: { shop: 1, erp: 7002 }
      items: { shop: 2, erp: 419 }
    given:
      - &order { body: { number: SO-1, customer: 1, lines: [{ item: 2, qty: 1, price: 20 }] } }
      - *order
      - &half { flow: sales/payments, body: { id: P-1, order: SO-1, amount: 10 } }
      - *half
    answers: *fine
    expect:
      filtered: 2
      instances: { waitsFor: [sales/payments, sales/cancellations, sleep] }

  - name: with no credit, nothing is reserved
    process: sales
    given: *order
    answers:
      sales/checkCredit/erp: { body: { count: 0 } }
    expect:
      instances: { code: sales.credit_refused, calls: sales/checkCredit }
      delivered:
        sales/outcomes/file:
          - { order: SO-1, status: rejected, total: 20, paid: 0, step: checkCredit, code: sales.credit_refused }

  - name: with no stock, the credit is released
    process: sales
    given: *order
    answers: { <<: *fine, sales/reserve: { fault: { code: sql.refused } } }
    expect:
      instances: { code: sql.refused, undos: sales/releaseCredit }
      delivered: &told { sales/outcomes/file: { count: 1 } }

  - name: after three days, a part payment is given back
    process: sales
    given: [*order, *half, { wait: 3d }]
    answers: *fine
    expect:
      instances:
        code: sales.unpaid
        undos:
          - { flow: sales/repay, includes: { payment: { id: P-1, amount: 10 } } }
          - { flow: sales/refund, includes: { charge: { request: C-1 } } }
          - sales/release
          - sales/releaseCredit
      delivered: *told

  - name: a payment in another currency is given back
    process: sales
    given:
      - body: { number: SO-1, customer: 1, currency: EUR, lines: [{ item: 2, qty: 1, price: 20 }] }
      - { flow: sales/payments, body: { id: P-1, order: SO-1, amount: 20, currency: JPY } }
    answers: *fine
    expect:
      instances: { code: sales.currency, undos: [sales/repay, sales/refund, sales/release, sales/releaseCredit] }
      delivered: *told

  - name: an order can be cancelled while it waits
    process: sales
    given: [*order, { wait: 1h }, &cancel { flow: sales/cancellations, body: { order: SO-1 } }]
    answers: *fine
    expect:
      instances: { code: sales.cancelled, undos: [sales/refund, sales/release, sales/releaseCredit] }
      delivered: *told

  - name: a cancellation that came first is heeded, also if there is nothing to pay
    process: sales
    given: [*cancel, { body: { number: SO-1, customer: 1, lines: [{ item: 2, qty: 1, price: 0 }] } }]
    answers: *fine
    expect:
      instances: { code: sales.cancelled, calls: [sales/checkCredit, sales/reserve, sales/charge] }
      delivered: *told

  - name: if the last step is refused, all are undone in reverse
    process: sales
    given: [*order, &whole { flow: sales/payments, body: { id: P-1, order: SO-1, amount: 20 } }]
    answers: { <<: *fine, sales/book: 422 }
    expect:
      instances:
        undos: [sales/cancelShipment, sales/repay, sales/refund, sales/release, sales/releaseCredit]
      delivered: *told

  - name: an outage is waited out
    process: sales
    given: [*order, *whole]
    answers: { <<: *fine, sales/ship: [down, down, timeout, {}] }
    expect:
      called: { sales/ship: 4 }
      delivered: *told
