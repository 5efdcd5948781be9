tests:
  - name: each IDoc becomes one order with its lines
    given: { file: tests/orders.idoc }
    expect:
      delivered:
        orders:
          - order: PO-1001
            currency: EUR
            buyer: Müller Werkzeuge
            lines:
              - { position: "000010", material: A-100, quantity: 12.000, unit: PCE }
              - { position: "000020", material: B-200, quantity: 2.500, unit: KGM }
          - order: PO-1002
            currency: USD
            buyer: Sample Supply Co
            lines: [{ position: "000010", material: A-100, quantity: 1.000, unit: PCE }]

  - name: an IDoc with a bad quantity is suspended whole
    given: { file: tests/bad-quantity.idoc }
    expect:
      suspended:
        - { key: "0000000000000103", error: menge }
