# `crossdock test` puts each input through the flow, in memory, and compares what comes out.
tests:
  - name: an order becomes an invoice, and a test order does not
    given:
      text: |
        id,customer,country,qty,price,ordered,note
        001,Example Tools GmbH,DE,3,0.10,2026-03-02,
        002,Sample Supply Co,US,1,5.00,2026-03-02,test
    expect:
      delivered:
        invoices:
          - { number: "001", buyer: Example Tools GmbH (DE), date: 2026-03-02, total: 0.30, status: open }
      filtered: 1

  - name: an order that breaks a rule is suspended alone
    given:
      text: |
        id,customer,country,qty,price,ordered,note
        003,Société Modèle,FR,0,4.35,2026-03-02,
        004,Société Modèle,FR,2,4.35,2026-03-02,
    expect:
      delivered:
        invoices: { count: 1 }
      suspended:
        - { key: "003", error: qty }
