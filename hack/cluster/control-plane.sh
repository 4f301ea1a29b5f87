# shellcheck shell=bash disable=SC2154
# The control plane, as hack/node.sh runs it on the first node, from the cluster's state directory.

# write_kubeconfig FILE ADDRESS TOKEN
write_kubeconfig() {
  cat >"$1" <<YAML
apiVersion: v1
kind: Config
current-context: stackjob
contexts: [{name: stackjob, context: {cluster: stackjob, user: admin}}]
clusters: [{name: stackjob, cluster: {server: "https://$2", certificate-authority-data: "$(base64 -w0 api.crt)"}}]
users: [{name: admin, user: {token: "$3"}}]
YAML
  chmod 600 "$1"
}

credentials() {
  local token
  token=$(openssl rand -hex 24)
  echo "$token,admin,admin,system:masters" >tokens.csv
  # Elliptic curves keep handshakes and token signing cheap.
  openssl ecparam -name prime256v1 -genkey -noout -out api.key
  openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
  openssl req -x509 -key api.key -out api.crt -days 365 -subj /CN=stackjob \
    -addext "subjectAltName=IP:127.0.0.1,IP:$api_ip,DNS:kubernetes.default.svc"
  until [[ -s address ]]; do sleep 0.1; done
  write_kubeconfig kubeconfig "$(<address)" "$token"
  write_kubeconfig kubeconfig.inside "$api_ip" "$token"
}

control_plane() {
  credentials
  daemon etcd --data-dir /run/etcd --unsafe-no-fsync
  # On port 443 of the Service's own address, it needs no kube-proxy.
  daemon kube-apiserver --secure-port 443 --advertise-address "$first_node_ip" --service-cluster-ip-range 10.96.0.0/16 \
    --etcd-servers http://127.0.0.1:2379 --tls-cert-file api.crt --tls-private-key-file api.key \
    --token-auth-file tokens.csv --authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
  until kubectl --kubeconfig kubeconfig.inside --cache-dir kubectl get --raw /readyz &>/dev/null; do sleep 0.5; done

  local common=(--kubeconfig kubeconfig.inside --leader-elect=false --secure-port 0 --kube-api-qps 500 --kube-api-burst 1000)
  daemon kube-scheduler "${common[@]}"
  daemon kube-controller-manager "${common[@]}" --root-ca-file api.crt --service-account-private-key-file accounts.key \
    --flex-volume-plugin-dir /run/volume-plugins --pvclaimbinder-sync-period 2s \
    --node-monitor-period 2s --node-monitor-grace-period 20s --node-eviction-rate 10
}
