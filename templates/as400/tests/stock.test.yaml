# The bodies are written as the copybook's records, so the test needs no binary sample.
tests:
  - name: an item that is running low is reported and reordered
    given:
      bodies:
        - { ITEM_NO: A-100, DESCRIPTION: Zange, ON_HAND: 40, REORDER_AT: 10, UNIT_COST: 12.50 }
        - { ITEM_NO: B-200, DESCRIPTION: Säge, ON_HAND: -2, REORDER_AT: 5, UNIT_COST: 19.90 }
    expect:
      delivered:
        report:
          - { item: A-100, description: Zange, onHand: 40, value: 500.00 }
          - { item: B-200, description: Säge, onHand: -2, value: -39.80 }
        reorder:
          - { item: B-200, quantity: 7 }
