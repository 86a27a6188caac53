# Example 2 of "Verification Algebra for Multi-Tenant Applications in VaaS Architecture" (Hu, Wan, Luo, Xu, Cheng, Tsai).
# All four parts are live, so TA2 is, and so it is bounded.

- {type: property, name: liveness, attributes: [all-agree], strength: 1}
- {type: property, name: boundedness}
- {type: relation, name: live-is-bounded, if: {liveness: passed}, then: {boundedness: passed}}

- {type: application, name: TA2, combination: "sync(gui-grey, synchronization, php, mysql)"}

- {type: result, combination: gui-grey, property: liveness, status: passed}
- {type: result, combination: synchronization, property: liveness, status: passed}
- {type: result, combination: php, property: liveness, status: passed}
- {type: result, combination: mysql, property: liveness, status: passed}
