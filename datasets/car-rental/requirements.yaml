# R1: a car departs before it enters again. A violation fails the broker.
- {type: requirement, name: R1, pattern: between, when: "inv:CSS.Enter", target: "inv:CSS.Depart", same: [vehicle],
   application: broker, property: conforms}

# R3 is no check: it says when a car is available. R2, in offers.dl, reads that.
- {type: effect, name: R3-out, when: "rec:UIS.RelKey", initiates: available, arguments: [vehicle], value: "no"}
- {type: effect, name: R3-back, when: "inv:UIS.RetKey", initiates: available, arguments: [vehicle], value: "yes"}

- {type: property, name: conforms}
- {type: application, name: broker, combination: [CBS, CIS, CMS, CSS, UIS]}
