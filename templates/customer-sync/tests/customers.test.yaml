tests:
  - name: the ERP gets a contact's billing address and main number
    sync: customers
    given:
      member: crm
      body:
        contact_id: 7
        full_name: Sample Cycles SARL
        mail: achats@cycles.example
        credit_limit: 500
        addresses:
          - { type: shipping, street: 9 quai Neuf, city: Nantes, zip: "44000" }
          - { type: billing, street: 3 rue du Port, city: Lyon, zip: "69002" }
        phones: [{ type: main, number: "+33 4 65 71 00 01" }]
    expect:
      members:
        erp:
          name: Sample Cycles SARL
          email: achats@cycles.example
          credit_limit: 500
          street: 3 rue du Port
          city: Lyon
          postcode: "69002"
          phone: "+33 4 65 71 00 01"

  - name: a customer of the ERP with no address has an empty list
    sync: customers
    given:
      member: erp
      body:
        customer_no: 5002
        name: Demo Marine Inc.
        email: null
        credit_limit: 8000.50
        street: null
        city: null
        postcode: null
        phone: null
    expect:
      object: { name: Demo Marine Inc., email: null, creditLimit: 8000.50, addresses: [], phones: [] }
