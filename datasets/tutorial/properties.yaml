# If a part of a checkout does not work, the checkout does not. So if it works, each part does.
- {type: property, name: works, attributes: [any-fail], contrapositive: true}

# Each of these is up to one component, whose verdict is that of every checkout that uses it.
- {type: property, name: right-tax, attributes: [any-pass, any-fail], contrapositive: false}
- {type: property, name: keeps-no-cards, attributes: [any-pass, any-fail], contrapositive: false}
- {type: property, name: refunds, attributes: [any-pass, any-fail], contrapositive: false}
