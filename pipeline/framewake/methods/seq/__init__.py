"""SEQ: a linear head that is trained on feature trajectories ("Learning Time in Static Classifiers")."""
