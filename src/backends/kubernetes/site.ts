import type { SortieError } from '../../errors.ts';
import type { PodCluster } from '../../model/kubernetes-cluster.ts';
import type { Surroundings } from '../backend.ts';
import { InPodStore } from './in-pod/store.ts';
import type { Launcher } from './launcher.ts';
import type { Namespace, Scope } from './namespace.ts';
import type { KubeJob, Workload } from './objects.ts';
import type { PodAccess } from './pod-access.ts';
import { RankedStore } from './ranks/store.ts';
import { ownerIn } from './records.ts';
import type { Store } from './store.ts';
import { openNamespace } from './survey.ts';
import type { Traits } from './traits.ts';
import { keepsFiles } from './workspace/layout.ts';
import { PodVolumesStore } from './workspace/pod-volumes.ts';
import { WorkspaceStore } from './workspace/store.ts';

/** What plain Kubernetes, or a platform on top of it, does in its own way. */
export interface Platform<Settings extends PodCluster> {
  /** Finds out what the settings leave open. It settles each finding at once: a dry run goes by those if it fails. */
  survey(site: Site<Settings>, signal?: AbortSignal): Promise<void>;
  launcher(site: Site<Settings>): Launcher;
  traits?(settings: Settings): Traits;
  /** If these settings rule out the Kubernetes API: the other way to the pods, and the error for all else. */
  withoutApi?(settings: Settings): { access: PodAccess; error: SortieError } | undefined;
}

/** What the backend's parts share. All of it follows the settings, which a survey fills in. */
export class Site<Settings extends PodCluster = PodCluster> implements Scope {
  readonly workspace = new WorkspaceStore(this);
  /** Submissions that have put no folder on the workspace, which may be the very thing that is out of reach. */
  readonly unsent = new Set<string>();
  private surveyed: Promise<void> | undefined;
  private knownOwner: string | undefined;
  private opened: Namespace | undefined;

  constructor(
    /** As a job's record keeps them. */
    public settings: Settings,
    readonly surroundings: Surroundings,
    private readonly platform: Platform<Settings>,
  ) {}

  get cluster(): Settings & Traits {
    return { ...this.settings, ...this.platform.traits?.(this.settings) };
  }

  get hasApi(): boolean {
    return !this.platform.withoutApi?.(this.settings);
  }

  get namespace(): Namespace {
    const without = this.platform.withoutApi?.(this.settings);
    if (without) throw without.error;
    this.opened ??= openNamespace(this.settings, this.surroundings);
    return this.opened;
  }

  get access(): PodAccess {
    return this.platform.withoutApi?.(this.settings)?.access ?? this.namespace;
  }

  get launcher(): Launcher {
    return this.platform.launcher(this);
  }

  get store(): Store {
    const { cluster, workspace } = this;
    const { home } = this.surroundings;
    if (!keepsFiles(cluster)) return new RankedStore(new InPodStore(cluster, this.access, home), home);
    if (!cluster.autoWorkspace) return new RankedStore(workspace, home, { shareFolder: true });
    const ofRanks = cluster.autoWorkspace.isShareable ? workspace : new PodVolumesStore(this);
    return new RankedStore(workspace, home, { ofRanks });
  }

  /** Kueue's Workloads, or `undefined` if there are none to read. */
  async admissionOf(jobs: KubeJob[], signal?: AbortSignal): Promise<Workload[] | undefined> {
    return this.cluster.hasOwnScheduler ? undefined : this.namespace.workloadsOf(jobs, signal);
  }

  /** What stands for the user on the jobs' records. Without the API, or its word on who that is, there are none. */
  async owner(signal?: AbortSignal): Promise<string | undefined> {
    this.knownOwner ??= this.hasApi ? await ownerIn(this.namespace, signal) : undefined;
    return this.knownOwner;
  }

  settle(found: Partial<PodCluster> | Partial<Settings>): void {
    this.settings = { ...this.settings, ...found };
  }

  /** A failure is not remembered: the next caller asks again. */
  surveyOnce(signal?: AbortSignal): Promise<void> {
    this.surveyed ??= this.platform.survey(this, signal).catch((error) => {
      this.surveyed = undefined;
      throw error;
    });
    return this.surveyed;
  }
}
