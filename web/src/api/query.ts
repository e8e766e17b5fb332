import { useEffect, useMemo, useState } from "preact/hooks";

export interface Query<Data> {
  /** The latest answer for the present inputs. It stays when a later request fails. */
  data: Data | undefined;
  error: Error | undefined;
  reload: () => Promise<void>;
}

interface Options {
  /** Asks again after this pause, while the tab is in view. */
  everyMs?: number;
  /** Shows the answer for the former inputs until the new one comes, as a search should. */
  keepPrevious?: boolean;
}

/** Loads when the inputs change. An answer that a later request has overtaken is dropped. */
export function useQuery<Data>(load: () => Promise<Data>, inputs: unknown[], options: Options = {}): Query<Data> {
  const { everyMs, keepPrevious } = options;
  const [answer, setAnswer] = useState<{ to?: object; data?: Data; error?: Error }>({});

  const question = useMemo(() => {
    let latest = 0;
    async function ask() {
      const turn = ++latest;
      try {
        const data = await load();
        if (turn === latest) setAnswer({ to: ask, data });
      } catch (error) {
        if (turn !== latest) return;
        setAnswer((before) => ({ to: ask, data: before.to === ask ? before.data : undefined, error: error as Error }));
      }
    }
    return { ask, drop: () => latest++ };
  }, inputs);

  useEffect(() => {
    let timer: number | undefined;
    let isOver = false;
    async function repeat(isFirst: boolean) {
      if (isFirst || !document.hidden) await question.ask();
      if (everyMs && !isOver) timer = window.setTimeout(repeat, everyMs, false);
    }
    repeat(true);
    return () => {
      isOver = true;
      question.drop();
      clearTimeout(timer);
    };
  }, [question, everyMs]);

  const isCurrent = answer.to === question.ask;
  return {
    data: isCurrent || keepPrevious ? answer.data : undefined,
    error: isCurrent ? answer.error : undefined,
    reload: question.ask,
  };
}
