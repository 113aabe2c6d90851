import type {
  Backend,
  Connection,
  Inside,
  Insight,
  JobFiles,
  LoadTesting,
  NamespaceView,
  Scheduler,
  SecretStore,
} from './backend.ts';

type Flat = Pick<Backend, 'supports' | 'gates' | 'openLoginNode'> &
  Connection &
  Omit<Scheduler, 'discover'> &
  JobFiles &
  Inside &
  SecretStore &
  Insight &
  LoadTesting &
  NamespaceView;

/** Presents one object that has every method as a backend's parts. */
export function fromFlat(flat: Flat): Backend {
  return {
    get supports() {
      return flat.supports;
    },
    get gates() {
      return flat.gates;
    },
    connection: flat,
    scheduler: Object.assign(flat, { discover: async () => [] }),
    files: flat,
    inside: flat,
    secrets: flat,
    insight: flat,
    load: flat,
    namespace: flat,
    openLoginNode: flat.openLoginNode?.bind(flat),
  };
}
