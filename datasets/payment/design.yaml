# A payment service that takes cards and direct deposits: the case study of Bourne, Szabo and Sheng's paper on
# temporal logic templates. Check it with `corollary model-check`. TR7 fails, as it does in the paper.
name: payment

# The paper draws these in a figure. Here they follow its description of the service, and its messages.
operational:
  states:
    # Taking the money
    - GET Customer Data
    - PUT Card Data
    - MultiSale Card
    - PUT Account Data
    - MultiSale Direct Deposit
    - Check Sales
    - Resale
    - Sale OK
    # Giving up
    - High Fraud Score
    - Create Report
    - Decline Sale
    # Undoing a sale
    - GET Sale Result
    - Refund
    - Non-Refundable
    - Request Processed
  transitions:
    # A customer enters a card, enters an account, or pays as before.
    GET Customer Data: [PUT Card Data, PUT Account Data, Resale]
    PUT Card Data: [MultiSale Card]
    MultiSale Card: [Sale OK]
    PUT Account Data: [MultiSale Direct Deposit]
    MultiSale Direct Deposit: [Check Sales]
    # A deposit takes time, so its result is asked for until there is one.
    Check Sales: [Check Sales, Sale OK]
    Resale: [Sale OK]
    High Fraud Score: [Create Report]
    GET Sale Result: [Refund, Non-Refundable]
    Refund: [Request Processed]
    Non-Refundable: [Request Processed]

# The paper's Table 5, grouped by purpose. A Recover comes from Rollback, though the table has it the other way.
messages:
  # A sale
  - {from: Activated, type: Sync, to: GET Customer Data, guard: no message}
  - {from: Sale OK, type: Success, to: Activated}
  # Old details no longer work, so ask for new ones
  - {from: Resale, type: Syncreq, to: Activated}
  - {from: Activated, type: Sync, to: PUT Card Data, guard: Resale.SYNCREQ}
  - {from: Activated, type: Sync, to: PUT Account Data, guard: Resale.SYNCREQ}
  # A charge is late, or goes wrong
  - {from: Activated, type: Delay, to: MultiSale Card}
  - {from: MultiSale Card, type: Fault, to: Activated}
  - {from: Check Sales, type: Fault, to: Activated}
  - {from: Rollback, type: Recover, to: Decline Sale, guard: FAULT}
  - {from: Decline Sale, type: Fail, to: Rollback}
  - {from: Rollback, type: Recover, to: High Fraud Score, guard: MultiSale Card.FAULT}
  - {from: Create Report, type: Fail, to: Rollback}
  # A sale is undone after its commit
  - {from: Rollback, type: Recover, to: GET Sale Result, guard: Sale OK.SUCCESS}
  - {from: Request Processed, type: Success, to: Rollback}

# The paper's Table 6. Where no scope is given, it is G.
requirements:
  - id: TR1 # An undone sale is refunded, if it can be.
    template: CompensateSuccess
    component: Sale OK
    condition: Refund | Non-Refundable
    card: "1:1"

  - id: TR2 # A failed resale is not repeated with the same details.
    template: Alternative
    component: Resale
    condition: PUT Account Data | PUT Card Data
    card: "1:1"

  - id: TR3 # A deposit's result settles the sale.
    template: RetriablePivot
    component: Check Sales

  - id: TR4 # Suspected fraud is reported.
    template: ControlStateCritical
    control: Aborted
    condition: Create Report
    scope: P
    p: High Fraud Score

  - id: TR5 # Money that has been taken is committed.
    template: ControlStateTrigger
    control: Done
    condition: Sale OK & (MultiSale Card | MultiSale Direct Deposit | Resale)

  - id: TR6 # A failed resale does not lose the sale.
    template: ControlStateReachable
    control: Done
    condition: Resale.SYNCREQ

  - id: TR7 # Nor does a slow card.
    template: ControlStateReachable
    control: Done
    condition: MultiSale Card.DELAY
