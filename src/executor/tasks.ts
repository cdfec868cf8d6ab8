import type { Batch } from '../core/column.js'
import type { Task } from '../core/task.js'

const tasks = new Map<string, Task>()

/** Makes a task known on this thread. */
export function registerTask(task: Task): void {
  tasks.set(task.name, task)
}

export function runTask({ name, options }: { name: string; options: unknown }, piece: unknown): Iterable<Batch> {
  return tasks.get(name)!.run(options as never, piece as never)
}
