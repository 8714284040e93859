#!/bin/sh
# A step of your pipeline: has the gate judge an image, and deploys it only if it passes.
# Exits with 1 if the image Failed, and with 2 if there is no verdict. Name it by digest, since a tag can move.
set -eu
image=${1:?usage: release.sh IMAGE}
namespace=${NAMESPACE:-{{.Namespace}}}
here=$(dirname "$0")

gate=$(kubectl patch --local -f "$here/gate.yaml" --type merge -o json \
  -p "{\"spec\": {\"run\": {\"target\": {\"container\": {\"image\": \"$image\"}}}}}")
kubectl apply -n "$namespace" -f "$here/dataset.yaml"
printf '%s\n' "$gate" | kubectl apply -n "$namespace" -f -
evalatch gate wait {{.Name}} -n "$namespace" --image "$image"

# Put your own way of deploying here.
kubectl set image -n "$namespace" deployment/{{.Name}} agent="$image"
