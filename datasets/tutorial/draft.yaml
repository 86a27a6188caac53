# How `pay` runs. If the booking fails, it gives up.
name: refunds
operational:
  states: [Charge, Book, Refund, Apologize]
  transitions:
    Charge: [Book]
    Refund: [Apologize]
messages:
  - {type: Sync, from: Activated, to: Charge, guard: no message}
  - {type: Success, from: Book, to: Activated}
  - {type: Fault, from: Book, to: Activated}
  - {type: Recover, from: Rollback, to: Apologize, guard: Book.FAULT}
  - {type: Fail, from: Apologize, to: Rollback}
requirements:
  - {id: money-back, template: CompensateFailure, component: Book, condition: Refund}
