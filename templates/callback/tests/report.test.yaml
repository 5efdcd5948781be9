tests:
  - name: the data is read only after the callback
    flow: requests
    given:
      - body: { reference: R-1, region: north }
      - wait: 20m
      - { flow: callbacks, body: { job: $id, loaded: 3, failed: 0 } } # $id is the instance's id
    answers:
      startLoad/loader: { body: { id: L1 } }
      readSales/sales: { request: { region: north }, body: { orders: 2, units: 43 } }
    expect:
      called:
        startLoad/loader: { bodies: [{ job: $id }] }
      instances:
        - calls: [startLoad, readSales, writeReport]
      delivered:
        writeReport/file: [{ reference: R-1, region: north, orders: 2, units: 43 }]

  - name: with no callback it gives up after an hour
    process: report
    given: [{ body: { reference: R-1, region: north } }, { wait: 1h }]
    answers:
      startLoad: {} # in place of the whole flow
    expect:
      instances:
        - { state: undone, code: process.timeout, calls: startLoad }

  - name: a load that failed is not read
    process: report
    given:
      - body: { reference: R-1, region: north }
      - { topic: loads, body: { job: $id, loaded: 2, failed: 1 } }
    answers:
      startLoad: {}
    expect:
      instances:
        - { state: undone, error: 1 rows could not be loaded, calls: startLoad }

  - name: the loader calls back with the job's id
    flow: load
    given: { params: { job: J1 }, bodies: [{ id: 1, region: north, units: 3 }] }
    expect:
      delivered:
        copy: { count: 1 }
        onComplete/callback: [{ job: J1, loaded: 1, failed: 0 }]
