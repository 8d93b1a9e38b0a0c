#!/bin/sh
# usage: enrol.sh NAME ROLE. Makes the authority and the member's key, unless they are there.
set -eu
cd /var/lib/aerocell
exec 9>lock
flock 9 # The members all enrol at once.

[ -e authority/authority.pem ] ||
    aerocell fleet init authority --scenario sf-downtown --aircraft 3 --simulated \
        --monitor 0.0.0.0:9600
[ -e /etc/aerocell/key.pem ] || aerocelld keygen "$1" /etc/aerocell
aerocell fleet add authority /etc/aerocell/request.pem --role "$2"
