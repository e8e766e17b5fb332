// Fetching a study's images, and keeping the few scans that are in use.

import { signal } from "@preact/signals";
import { api, call, retried, type Schemas } from "../../../api/client";
import { messageOf } from "../../../words";
import { Grid, type Point } from "./geometry";
import { Outline } from "./outline";
import { SLAB_SLICES, Voxels } from "./voxels";

const FETCHERS = 3;

export interface Outlines {
  whole: Outline;
  core: Outline | null;
  attentionFieldMm: number;
}

function sceneOf(study_id: string, signal: AbortSignal) {
  return retried(
    () => call(api.GET("/v1/studies/{study_id}/scene", { params: { path: { study_id } }, signal })),
    signal,
  );
}

export class Scan {
  readonly grid: Grid;
  readonly voxels: Voxels;
  /** By nodule number. */
  readonly outlines = signal(new Map<number, Outlines>());
  /** Why the rest of the images will not come. */
  readonly fault = signal<string | undefined>(undefined);
  /** The slabs nearest to this point are fetched first. */
  focus: () => Point = () => this.grid.center;
  private loading?: Promise<void>;
  private outlinesRevision = 0;

  constructor(
    readonly id: string,
    readonly scene: Schemas["Scene"],
    private readonly signal: AbortSignal,
  ) {
    this.grid = new Grid(scene.grid);
    this.voxels = new Voxels(this.grid);
    this.takeOutlines(scene);
  }

  get isComplete(): boolean {
    return this.voxels.share === 1;
  }

  /** Brings the outlines up to a revision of the study. If that fails, none are shown rather than old ones. */
  async followOutlines(revision: number): Promise<void> {
    if (revision <= this.outlinesRevision) return;
    try {
      const scene = await sceneOf(this.id, this.signal);
      if (scene.revision > this.outlinesRevision) this.takeOutlines(scene);
    } catch {
      this.outlines.value = new Map();
    }
  }

  /** Resolves when all images are here, or `fault` says why not. */
  load(): Promise<void> {
    this.loading ??= this.fetchAll().catch((error) => {
      this.fault.value = messageOf(error);
    });
    return this.loading;
  }

  private takeOutlines({ outlines, revision }: Schemas["Scene"]) {
    this.outlinesRevision = revision;
    const entries = Object.entries(outlines).map(([number, { whole, core, attention_field_mm }]) => {
      const parts = {
        whole: new Outline(whole),
        core: core && new Outline(core),
        attentionFieldMm: attention_field_mm,
      };
      return [Number(number), parts] as const;
    });
    this.outlines.value = new Map(entries);
  }

  private async fetchAll() {
    const waiting = [...Array(this.voxels.slabCount).keys()];
    const nearest = () => {
      const here = this.voxels.slabAt(this.focus()[2]);
      return waiting.sort((one, other) => Math.abs(other - here) - Math.abs(one - here)).pop();
    };
    // The first image should not share the line with others.
    await this.fetchSlab(nearest() ?? 0);
    const fetcher = async () => {
      for (let slab = nearest(); slab !== undefined; slab = nearest()) await this.fetchSlab(slab);
    };
    await Promise.all(Array.from({ length: FETCHERS }, fetcher));
  }

  private async fetchSlab(slab: number) {
    const { signal } = this;
    const query = { start: slab * SLAB_SLICES, count: SLAB_SLICES, whole: this.scene.whole };
    const params = { path: { study_id: this.id }, query };
    const request = () => call(api.GET("/v1/studies/{study_id}/voxels", { params, signal, parseAs: "arrayBuffer" }));
    this.voxels.put(slab, await retried(request, signal));
  }
}

const kept = new Map<string, { scan: Promise<Scan>; closing: AbortController }>();

export function openScan(id: string): Promise<Scan> {
  const known = kept.get(id);
  if (known) return known.scan;
  const closing = new AbortController();
  const scan = sceneOf(id, closing.signal).then((scene) => new Scan(id, scene, closing.signal));
  kept.set(id, { scan, closing });
  scan.catch(() => kept.get(id)?.scan === scan && kept.delete(id));
  return scan;
}

/** A scan takes some 150 MB, so all but this one are let go. */
export function closeScansExcept(id: string | undefined): void {
  for (const [other, { closing }] of kept) {
    if (other === id) continue;
    closing.abort();
    kept.delete(other);
  }
}
