<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
    <RequestReport xmlns="urn:crossdock:reports">
      <reference>R-1001</reference>
      <region>north</region>
    </RequestReport>
  </soap:Body>
</soap:Envelope>
