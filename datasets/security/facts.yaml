# For the policy in security.dl, over the applications of the shop.
- {type: fact, rules: security, relation: paying, row: [acme]}
- {type: fact, rules: security, relation: bundles, row: [ship, label-printer]}
- {type: fact, rules: security, relation: finding, row: [label-printer, F-17, 9]}
- {type: fact, rules: security, relation: finding, row: [cart, F-18, 3]}
