# shellcheck shell=bash
# Slurm itself: two nodes of four GPUs and two hidden ones, with accounting on alpha only.
if [[ $NAME == alpha ]]; then gpu=a100; else gpu=h100; fi

mkdir -p /etc/slurm /run/munge "$DIR"/{ctld,spool/"$NAME"-n{1..4},gpu}
head -c 1024 /dev/urandom >"$DIR/munge.key" && chmod 600 "$DIR/munge.key"
daemon munged munged --foreground --force --key-file "$DIR/munge.key" --seed-file "$DIR/munge.seed"
for i in 0 1 2 3; do mknod "$DIR/gpu/$i" c 1 3; done # Slurm schedules these as GPUs

echo "Name=gpu Type=$gpu File=$DIR/gpu/[0-3]" >/etc/slurm/gres.conf
# Cores and GPUs are made up, so only memory is constrained.
printf '%s\n' CgroupPlugin=cgroup/v1 ConstrainRAMSpace=yes ConstrainSwapSpace=yes >/etc/slurm/cgroup.conf
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=$NAME
SlurmctldHost=$NAME
SlurmUser=root
StateSaveLocation=$DIR/ctld
SlurmdSpoolDir=$DIR/spool/%n
SlurmdPidFile=/run/slurmd-%n.pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
MpiDefault=pmi2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=2048
GresTypes=gpu
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
JobCompType=jobcomp/filetxt
JobCompLoc=$DIR/log/jobs
MailProg=/bin/true
ReturnToService=2
KillWait=5
# As long as a site's, so that no other number in a job's files is taken for its id.
FirstJobId=4200001
# Ended jobs count too until they are forgotten, and the benchmark makes tens of thousands.
MaxJobCount=100000
AuthInfo=cred_expire=10
NodeName=$NAME-n1 NodeAddr=$ADDRESS Port=6821 CPUs=16 RealMemory=32768 Gres=gpu:$gpu:4
NodeName=$NAME-n2 NodeAddr=$ADDRESS Port=6822 CPUs=16 RealMemory=32768 Gres=gpu:$gpu:4
NodeName=$NAME-n3 NodeAddr=$ADDRESS Port=6823 CPUs=16 RealMemory=32768 Gres=gpu:$gpu:4
NodeName=$NAME-n4 NodeAddr=$ADDRESS Port=6824 CPUs=16 RealMemory=32768 Gres=gpu:$gpu:4
PartitionName=main Nodes=$NAME-n[1-2] Default=YES MaxTime=2-0 PriorityTier=1
PartitionName=urgent Nodes=$NAME-n[1-2] MaxTime=1:00:00 PriorityTier=2
PartitionName=hidden Nodes=$NAME-n[1-2] Hidden=YES MaxTime=2-0 PriorityTier=1
# These have nodes of their own, so that a preemption there disturbs no other test.
PartitionName=grace Nodes=$NAME-n[3-4] Hidden=YES MaxTime=2-0 PriorityTier=1 GraceTime=10
PartitionName=scavenger Nodes=$NAME-n[3-4] Hidden=YES MaxTime=2-0 PriorityTier=1 GraceTime=10 PreemptMode=CANCEL
PartitionName=owner Nodes=$NAME-n[3-4] Hidden=YES MaxTime=1:00:00 PriorityTier=2
CONF
await munged munge -n

if [[ $NAME == alpha ]]; then
  mkdir -p /run/mysqld && chown mysql: /run/mysqld
  mariadb-install-db --no-defaults --user=mysql --datadir="$DIR/db" --skip-test-db >"$DIR/log/mariadbd" 2>&1
  daemon mariadbd mariadbd --no-defaults --user=mysql --datadir="$DIR/db" --socket=/run/mysqld/mysqld.sock \
    --skip-networking --skip-grant-tables --innodb-flush-log-at-trx-commit=0
  printf '%s\n' DbdHost=localhost SlurmUser=root StorageType=accounting_storage/mysql \
    StorageHost=localhost StorageUser=root >/etc/slurm/slurmdbd.conf
  chmod 600 /etc/slurm/slurmdbd.conf
  printf '%s\n' AccountingStorageType=accounting_storage/slurmdbd AccountingStorageTRES=gres/gpu \
    AccountingStoreFlags=job_comment JobAcctGatherType=jobacct_gather/linux >>/etc/slurm/slurm.conf
  await mariadbd mariadb-admin ping
  mariadb -e 'create database slurm_acct_db' # slurmdbd would, but its connection is then of no use
  daemon slurmdbd slurmdbd -D
  await slurmdbd sacctmgr -n list cluster
else
  # No accounting, and a finished job is soon forgotten.
  printf '%s\n' MinJobAge=5 MaxArraySize=101 >>/etc/slurm/slurm.conf
fi

daemon slurmctld slurmctld -D
for node in n{1..4}; do
  daemon "slurmd-$node" unshare --mount --propagation slave \
    sh -c "mount --bind /run/fuse/$node /mnt/fuse && exec slurmd -D -N $NAME-$node"
done
await slurmctld sinfo
all_idle() { [[ $(sinfo -h -p main,owner -t idle -o %D) == 4 ]]; }
retry all_idle
