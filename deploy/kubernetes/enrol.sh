#!/bin/sh
# Certifies the keys that pods have made, and gives each pod its config. No private key moves.
set -eu
if [ $# -lt 2 ]; then
    echo "usage: enrol.sh AUTHORITY POD..." >&2
    exit 2
fi
authority=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

inside() { kubectl exec --namespace "${NAMESPACE:-aerocell}" --stdin "$pod" --container "$@"; }

fetch_request() {
    # A new pod is in its first container. One that is getting a new config is in its second.
    for container in enrol aerocelld; do
        inside "$container" -- cat config/request.pem </dev/null >"$folder/request.pem" \
            2>>"$scratch/errors" && return
    done
    return 1
}

for pod; do
    folder=$(mktemp -d "$scratch/XXXXXX")
    tries=120
    until : >"$scratch/errors" && fetch_request; do
        if [ $((tries -= 1)) = 0 ]; then
            cat "$scratch/errors" >&2
            printf 'enrol.sh: %s has made no key\n  fix: see kubectl describe pod\n' "$pod" >&2
            exit 1
        fi
        sleep 1
    done
    aerocell fleet add "$authority" "$folder/request.pem" >/dev/null
    tar -C "$folder" -cf "$scratch/config.tar" .
    inside "$container" -- tar -C config -xmf - <"$scratch/config.tar"
    inside "$container" -- sh -c 'sync -f config && touch config/enrolled' </dev/null
    echo "Enrolled $pod."
done
