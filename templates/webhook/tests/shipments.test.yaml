# `crossdock test` puts each input through the flow, in memory, and compares what comes out.
tests:
  - name: an event is logged
    given: { file: samples/shipment.json }
    expect:
      delivered:
        log:
          - { id: S-1001, carrier: Demo Freight, status: shipped, weight: 12.5, at: "2026-03-02T09:30:00Z" }

  - name: a lost shipment also gets a claim
    given:
      body: { id: S-1002, carrier: Demo Freight, status: lost, weight: 3, at: "2026-03-04T16:00:00Z" }
    expect:
      delivered:
        log: { count: 1 }
        claims: { files: out/claims/S-1002.json }

  - name: an unknown status is refused
    given:
      body: { id: S-1003, carrier: Demo Freight, status: mislaid, weight: 3, at: "2026-03-04T16:00:00Z" }
    expect:
      refused: { error: status }
