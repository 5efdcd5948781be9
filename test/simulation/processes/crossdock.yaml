retention: ${RETENTION:-7d}

# The time that code may take is real, and a busy machine must not use it up.
processes:
  order: { code: "code/order-${EDITION:-1}.ts", unclaimedAfter: 2s, computeTime: 5m }
  parcel: { code: code/parcel.ts, computeTime: 5m }
  tally: { code: code/tally.ts, computeTime: 5m }

flows:
  orders:
    from: { http: POST /orders, key: body.key }
    to: { process: order }
  entries:
    from: { http: POST /entries, key: body.k }
    to: { process: tally }
  signals:
    from: { http: POST /signals, key: body.key }
    to:
      - { topic: payments, where: body.topic === "payments" }
      - { topic: cancels, where: body.topic === "cancels" }

  # What the processes call. A call is never given up, so one that was taken must be answered in the end.
  erp:
    steps:
      - invoke: { http: POST http://erp/in, concurrency: 3, timeout: 1s, retry: { attempts: 1000 } }
  bank:
    steps:
      - invoke: { http: POST http://bank/in, timeout: 1s, retry: { attempts: 1000 } }
  till:
    steps:
      - invoke: { http: POST http://till/in, once: true, timeout: 1s, retry: { attempts: 1000 } }
  undo:
    steps:
      - set: { answer: headers.answer.request }
      - invoke: { http: POST http://undo/in, timeout: 1s, retry: { attempts: 1000 } }

  notes:
    from: { topic: notes }
    to: { file: out/notes/all.ndjson }
  job:
    from: { schedule: "0 0 29 2 *" }
    steps:
      - map: { fields: { n: body.params.n } }
    to: { file: out/jobs/all.ndjson }
