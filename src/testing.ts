export { assertPushed, assertSameRows, type ExpectedRead, type SameRowsOptions } from './frame/assertions.js'
export { type RecordedRead, type RecordingOptions, type RecordingSource, recordingSource } from './frame/recording.js'
