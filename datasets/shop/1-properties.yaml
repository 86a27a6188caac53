# What must be verified, and what may be assumed of it.

# One broken pair breaks any build that contains it, and a build that works clears everything within it.
- {type: property, name: builds, attributes: [any-fail], contrapositive: true}

# A workflow is free of deadlock if each of its steps is.
- {type: property, name: deadlock-free, attributes: {sequence: [any-fail, cover], "*": [any-fail]}, contrapositive: true}

# Neither of these closes the gate unless an application asks for it.
- {type: property, name: live, required: false}
- {type: property, name: pci-compliant, attributes: [any-fail], contrapositive: true, required: false}

- {type: relation, name: live-workflows, if: {live: passed}, then: {deadlock-free: passed}}

- {type: infeasible, components: [theme-blue, theme-red]}
