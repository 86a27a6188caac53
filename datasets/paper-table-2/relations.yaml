# Table II of "Verification Algebra for Multi-Tenant Applications in VaaS Architecture" (Hu, Wan, Luo, Xu, Cheng, Tsai).
# These are assumptions: take only those that are true of your models. Passing "deadlock" means having one.

- {type: property, name: soundness, required: false, if_absent: true}
- {type: property, name: liveness, required: false, if_absent: true}
- {type: property, name: boundedness, required: false, if_absent: true}
- {type: property, name: well-structured, required: false, if_absent: true}
- {type: property, name: safety, required: false, if_absent: true}
- {type: property, name: coverability, required: false, if_absent: true}
- {type: property, name: strong-connection, required: false, if_absent: true}
- {type: property, name: deadlock, required: false, if_absent: true}
- {type: property, name: reachability, required: false, if_absent: true}

- {type: relation, name: table-2.1a, if: {soundness: passed}, then: {liveness: passed, boundedness: passed}}
- {type: relation, name: table-2.1b, if: {liveness: passed, boundedness: passed}, then: {soundness: passed}}
- {type: relation, name: table-2.2, if: {soundness: passed, well-structured: passed}, then: {safety: passed}}
- {type: relation, name: table-2.3, if: {soundness: passed, well-structured: passed}, then: {coverability: passed}}
- {type: relation, name: table-2.4, if: {coverability: passed}, then: {safety: passed, boundedness: passed}}
# False of Petri nets in general: a live net can be unbounded.
- {type: relation, name: table-2.5, if: {liveness: passed}, then: {boundedness: passed}}
- {type: relation, name: table-2.6, if: {liveness: passed}, then: {strong-connection: passed}}
# "Exclusive" means "not both". The other direction is the contrapositive.
- {type: relation, name: table-2.7, if: {deadlock: passed}, then: {liveness: failed}}
- {type: relation, name: table-2.8, if: {deadlock: passed}, then: {reachability: failed}}
