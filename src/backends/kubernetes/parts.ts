import type { KubernetesCluster } from '../../model/kubernetes-cluster.ts';
import type { Submission } from '../../model/run.ts';
import type { Launcher } from './launcher.ts';
import type { Pod } from './objects.ts';
import type { PodAccess } from './pod-access.ts';
import type { Store } from './store.ts';

/** What watching, judging and cancelling jobs take from the backend. */
export interface Parts {
  cluster: KubernetesCluster;
  access: PodAccess;
  launcher: Launcher;
  store: Store;
  home: string;
  /** Makes the claims that these pods own outlast them. */
  keepClaims(pods: Pod[], signal?: AbortSignal): Promise<void>;
  whyUnbound(claim: string): Promise<string | undefined>;
  /** When the one claim that sortie made for a job was made, if it has one. */
  claimMadeAt(job: Submission): Promise<string | undefined>;
  /** Deletes the volumes that sortie made for a job. */
  dropClaims(job: Submission): Promise<void>;
}
