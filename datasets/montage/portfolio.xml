<!-- While cbmc reads the C, two strategies of z3 race for the goal. The first to decide it ends the other. -->
<parallel>
  <perform action="verify_perform" comp="cbmc"/>
  <sequence>
    <start action="verify_perform" comp="z3" handle="plain"/>
    <start action="verify_perform" comp="z3-bits" handle="bits"/>
    <select>
      <choice action="verify_conclusive" comp="z3"><cancel handle="bits"/></choice>
      <choice action="verify_conclusive" comp="z3-bits"><cancel handle="plain"/></choice>
    </select>
  </sequence>
</parallel>
