/* The processor time that a container or a service manager allows this process. */
#ifndef TILEWRIGHT_RUNTIME_QUOTA_H
#define TILEWRIGHT_RUNTIME_QUOTA_H

#ifdef __cplusplus
extern "C" {
#endif

/* The smallest quota of the process's cgroup and those above it, in whole cores and at least 1; or
   `most` if that is less. `membership` is /proc/self/cgroup, and `mount` is /sys/fs/cgroup. */
int tw_cores_in_quota(const char* membership, const char* mount, int most);

#ifdef __cplusplus
}
#endif

#endif
