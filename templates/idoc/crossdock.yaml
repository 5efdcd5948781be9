# Sales orders from SAP's file port: flat IDocs of the type ORDERS05. in/orders.idoc is a stand-in, not from a real system.
# A segment's data starts at position 64, after its name and numbers. Transaction WE60 lists each segment's fields.
flows:
  orders:
    from:
      file: in/*.idoc
      key: body.docnum
      format:
        type: fixed
        unit: char # a Unicode system counts characters
        ragged: true # SAP ends a line wherever its data does
        layouts:
          idoc:
            when: { tabnam: EDI_DC40* }
            fields: { tabnam: 10, mandt: 3, docnum: 16, idoctyp: { start: 40, width: 30 }, more: rest }
          header:
            when: { segnam: E2EDK01* } # whatever the segment's version
            occurs: one
            fields: { segnam: 30, curcy: { start: 68, width: 3 }, belnr: { start: 147, width: 35 }, more: rest }
          partners:
            when: { segnam: E2EDKA1* }
            fields: { segnam: 30, parvw: { start: 64, width: 3 }, partn: 17, lifnr: 17, name1: 35, more: rest }
          items:
            when: { segnam: E2EDP01* }
            fields:
              segnam: 30
              posex: { start: 64, width: 6 }
              menge: { start: 75, width: 15, type: decimal, align: left }
              menee: 3
              more: rest
          materials:
            when: { segnam: E2EDP19* }
            in: items
            fields: { segnam: 30, qualf: { start: 64, width: 3 }, idtnr: 35, more: rest }
          others: { skip: true }
    steps:
      - map:
          fields:
            order: body.header.belnr
            currency: body.header.curcy
            buyer: 'body.partners.find((partner) => partner.parvw === "AG")?.name1'
            lines: { each: body.items, map: toLine }
    to: { name: orders, file: out/orders.ndjson }

maps:
  toLine:
    fields:
      position: body.posex
      material: body.materials[0]?.idtnr
      quantity: body.menge
      unit: body.menee
