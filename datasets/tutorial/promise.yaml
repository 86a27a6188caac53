- type: requirement
  name: ship-in-time
  pattern: response
  when: pay
  target: ship
  within: 2d
  application: acme
  property: works
