# A pass of each part passes the whole, so the tenants share what they have in common.
- {type: property, name: audited, attributes: [cover]}

- {type: result, combination: Take order, property: audited, status: passed}
- {type: result, combination: "parallel(Charge card, sequence(Pick goods, Pack goods))", property: audited, status: passed}
- {type: result, combination: Ship, property: audited, status: passed}
