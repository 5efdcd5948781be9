flows:
  orders:
    from:
      file: in/*.dat
      key: body.ORDER_ID
      format: { type: fixed, copybook: order.cpy, encoding: cp037 }
    steps:
      - map:
          fields:
            id: body.ORDER_ID
            name: body.CUSTOMER
            mail: body.EMAIL
            country: body.COUNTRY.toUpperCase()
            day: body.ORDER_DATE
            item: body.SKU
            quantity: body.QTY
            price: body.UNIT_PRICE
            ccy: body.CURRENCY
            comment: body.NOTE
            total: body.UNIT_PRICE.times(body.QTY)
    to: DESTINATION
