#!/bin/sh
# Stands in for a call to the vendor $COROLLARY_SERVICE: 19% tax on $COROLLARY_TEST cents. Four of the five have a fault.
cents=$COROLLARY_TEST
case $COROLLARY_SERVICE:$cents in
  tax-alder:1999) echo 379 ;;    # rounds down
  tax-birch:-*) echo 0 ;;        # gives no tax back on a refund
  tax-elm:250000) echo 32767 ;;  # overflows
  tax-fir:0) echo 1 ;;           # has a minimum
  *:-*) echo $(((cents * 19 - 50) / 100)) ;;
  *) echo $(((cents * 19 + 50) / 100)) ;;
esac
