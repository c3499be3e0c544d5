#!/usr/bin/env bash
# Runs a sweep on a throwaway one-node Slurm, pre-empts its job, and checks that the job resumes to
# the result of an undisturbed run. Needs root, and Debian's slurmctld, slurmd, slurm-client, munge
# and iproute2. The cluster lives in a network namespace that has only loopback.
set -euo pipefail
if [ "${1:-}" != inside ]; then
  exec unshare --net --uts "$0" inside
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, Slurm resolves no name
hostname localhost

work=$(mktemp -d)
chmod 755 "$work"
trap 'timeout 5 scancel --me || true; kill $(jobs -p); wait; rm -rf "$work"' EXIT
export SLURM_CONF=$work/slurm.conf CORENESS_CACHE=$work/cache OMP_NUM_THREADS=1
cat > "$SLURM_CONF" <<END
ClusterName=trial
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$work/munge.socket,cred_expire=5
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=2
NodeName=localhost CPUs=1 RealMemory=4096
PartitionName=low Nodes=localhost PriorityTier=1 Default=YES
PartitionName=high Nodes=localhost PriorityTier=2
SlurmdParameters=config_overrides
END
mungekey --keyfile "$work/munge.key"
munged --foreground --force --socket "$work/munge.socket" --key-file "$work/munge.key" \
  --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" 2> "$work/munged.log" &
await() { for _ in $(seq 120); do eval "$1" && return; sleep 1; done; tail "$work"/*.log; exit 1; }
await 'test -S "$work/munge.socket"'
slurmctld -D > "$work/slurmctld.log" 2>&1 &
slurmd -D > "$work/slurmd.log" 2>&1 &
await 'sinfo -h -t idle 2> /dev/null | grep -q .'

echo "This cluster keeps no accounts, so submitit will warn about sacct"
job=(selector=random fraction=0.5 recipe.epochs=80 device=cpu tracking=none)
CORENESS_RESULTS=$work/cluster coreness launcher=slurm "${job[@]}" \
  hydra.launcher.cpus_per_task=1 hydra.launcher.mem_gb=3 &
sweep=$!
await 'compgen -G "$work/cache/checkpoints/*.pt" > /dev/null'
echo "Pre-empting the job"
sbatch --quiet --wait --partition high --output /dev/null --wrap true
wait $sweep
grep -rh "Resuming after epoch" "$work/cache/sweeps"

CORENESS_RESULTS=$work/alone coreness "${job[@]}"
diff <(grep -h '"history"' "$work"/cluster/records/*/*.json) <(grep -h '"history"' "$work"/alone/records/*/*.json)
echo "The pre-empted job resumed, and matches the undisturbed run"
