# Example 1 of "Verification Algebra for Multi-Tenant Applications in VaaS Architecture" (Hu, Wan, Luo, Xu, Cheng, Tsai).
# The paper draws its combinations in a figure. The components are our own, and keep the containments that it states.

- {type: property, name: deadlock, attributes: [any-fail], contrapositive: true}
- {type: property, name: liveness}
- {type: relation, name: deadlock-excludes-liveness, if: {deadlock: passed}, then: {liveness: failed}}

- {type: application, name: TA1, combination: [gui-green, php, asp]}
- {type: application, name: Com8, combination: [php, asp]}
- {type: application, name: Com9, combination: mysql}

# Com6 fails, so Com8 and TA1 do.
- {type: result, combination: php, property: deadlock, status: failed}
# Passing "deadlock" means having one, so Com9 is not live.
- {type: result, combination: mysql, property: deadlock, status: passed}
