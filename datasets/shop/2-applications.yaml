- type: application
  name: acme/shop
  tenant: acme
  combination: sequence(login, cart, parallel(pay, db@1), ship)
  requires: [builds, deadlock-free, pci-compliant]

# Never run itself: it is acme/shop without the shipping.
- {type: application, name: acme/eu/downloads, tenant: acme/eu, combination: "sequence(login, cart, parallel(pay, db@1))"}

- {type: application, name: globex/shop, tenant: globex, combination: "sequence(login, cart, parallel(pay, db@2), ship)"}
- {type: application, name: globex/catalog, tenant: globex, combination: "sequence(search, browse)"}
- {type: application, name: initech/shop, tenant: initech, combination: "sequence(sso, cart, invoice)"}
- {type: application, name: initech/outlet, tenant: initech, combination: [browse, theme-blue, theme-red]}
