# A stock file from an AS/400 (IBM i), transferred as binary: EBCDIC text and packed numbers, with no line ends.
# in/STOCK.dat is a stand-in, not from a real system. To look at it:
#   crossdock read in/STOCK.dat --copybook stock.cpy --encoding cp273
flows:
  stock:
    from:
      file: in/*.dat
      key: body.ITEM_NO
      format: { type: fixed, copybook: stock.cpy, encoding: cp273 } # the file's CCSID, which DSPFD shows
    to:
      - name: report
        file: out/stock.csv
        map:
          fields:
            item: body.ITEM_NO
            description: body.DESCRIPTION
            onHand: body.ON_HAND
            value: body.UNIT_COST.times(body.ON_HAND)
      - name: reorder
        file: out/REORDER.dat
        where: body.ON_HAND < body.REORDER_AT
        map:
          fields:
            item: body.ITEM_NO
            quantity: body.REORDER_AT - body.ON_HAND
        format:
          type: fixed
          encoding: cp273
          signs: as400
          fields: { item: 8, quantity: { width: 4, type: packed } }
