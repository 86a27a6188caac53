; The blend of mAdd.c lies between its two pixels. The goal is negated, so `unsat` proves it.
(set-logic QF_BV)
(declare-const left (_ BitVec 12))
(declare-const right (_ BitVec 12))
(declare-const x (_ BitVec 12))
(assert (and (bvule left #x0ff) (bvule right #x0ff) (bvult x #x008)))
(define-fun blend () (_ BitVec 12) (bvlshr (bvadd (bvmul left (bvsub #x008 x)) (bvmul right x)) #x003))
(assert (not (or (and (bvule left blend) (bvule blend right)) (and (bvule right blend) (bvule blend left)))))
(check-sat)
