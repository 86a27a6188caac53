# Example 4 of "Verification Algebra for Multi-Tenant Applications in VaaS Architecture" (Hu, Wan, Luo, Xu, Cheng, Tsai):
# seven components under mixed patterns. The paper takes them apart into a sequence TA', the block C8 within it, and
# the block C9 within that. It shows the wiring in figures only, so the places of C1 to C7 and the results are our own.

- {type: property, name: sound, attributes: [cover]}
- {type: property, name: safe, attributes: [any-fail], contrapositive: true}

- {type: application, name: TA, combination: "sequence(C1, C2, parallel(C3, sequence(C4, C5)), C6, C7)"}

# These passes climb the component disassembly tree, from C9 to C8 to TA.
- {type: result, combination: C4, property: sound, status: passed}
- {type: result, combination: C5, property: sound, status: passed}
- {type: result, combination: C3, property: sound, status: passed}
- {type: result, combination: "sequence(C1, C2)", property: sound, status: passed}
- {type: result, combination: "sequence(C6, C7)", property: sound, status: passed}

# So does this failure.
- {type: result, combination: C5, property: safe, status: failed}
