defaults:
  - schema
  - _self_
  - dataset: fashion_mini
  - selector: cover
  - protocol: quick  # brings a model, a recipe and a proxy; each can be overridden
  - tracking: offline
  - experiment: null
  - launcher: in_process  # or local, slurm
  - override hydra/sweeper: checking
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

fraction: null  # the share to keep; unset, it is 0.1, or the selector's own size if it has one
seed: 0  # for selection and training; the proxy has its own
control: false  # train on a plain random draw of the same size instead
soft_labels: false  # train on the proxy's class probabilities in place of the labels
task: train  # or select, figures, report, compare, label, log, dashboard
device: auto  # or cpu, cuda, cuda:N, mps
side_by_side: null  # how many runs of a sweep share a GPU; unset, it follows the free memory
compile: false  # torch.compile the networks, which pays in long runs on a GPU
keep_model: false  # save the trained network beside the run's record
group: runs  # the W&B group; each experiment sets its own
class_name: null  # the class that task=figures draws; the first if unset
part: curves  # of task=compare; docs/cover.md lists the parts
filter: null  # the records for task=report or log, as in 'filter=dataset:cifar10 seed:0|1'
names: {}  # what task=report calls the methods in a paper's table, as in +names.cover=Ours
labelling:  # of task=label, which simulates rounds of labelling
  strategy: coreness  # or a rival, such as random, margin or maxherding
  pool: 25000  # the most training samples to choose from
  budgets: [1, 2, 3, 5, 10]  # the labels per class at which each round ends

roots:
  data: ${oc.env:CORENESS_DATA,'~/.cache/coreness/data'}
  cache: ${oc.env:CORENESS_CACHE,'~/.cache/coreness'}
  results: ${oc.env:CORENESS_RESULTS,results}

hydra:
  # Records hold everything worth keeping, so Hydra leaves nothing in the working folder.
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${expanduser:${roots.cache}}/sweeps
    subdir: .
