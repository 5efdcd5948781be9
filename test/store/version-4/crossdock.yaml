# The store has instances of earlier code, which calls reserve with the undo release and then waits for payments.
# A and B wait, a second order of A is queued, and C's payment is early. The code threw for D, whose undo was refused.
retention: 36500d
processes:
  fulfil: { code: fulfil.ts, unclaimedAfter: 36500d }
flows:
  orders: { from: { file: in/orders*.ndjson, key: body.id, settle: 0s }, to: { process: fulfil } }
  payments: { from: { file: in/payments*.ndjson, key: body.id, settle: 0s }, to: { topic: payments } }
  reserve: { steps: [{ invoke: { name: erp, http: "POST ${URL}/reserve" } }] }
  release: { steps: [{ invoke: { name: erp, http: "POST ${URL}/release" } }] }
  done: { from: { topic: done }, to: { name: file, file: out.ndjson } }
