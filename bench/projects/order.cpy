       01  SALES-ORDER.
           05  ORDER-ID      PIC 9(8).
           05  CUSTOMER      PIC X(14).
           05  EMAIL         PIC X(26).
           05  COUNTRY       PIC X(2).
           05  ORDER-DATE    PIC X(10).
           05  SKU           PIC X(9).
           05  CURRENCY      PIC X(3).
           05  NOTE          PIC X(30).
           05  QTY           PIC S9(4) COMP.
           05  UNIT-PRICE    PIC S9(7)V99 COMP-3.
